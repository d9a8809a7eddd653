<?xml version="1.0" encoding="UTF-8"?>
<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2">
  <assessment ident="{{ identifier }}" title="{{ title or phrase('homework') }}">
    <section ident="root_section">
{% for pool in pools %}
{% set group = loop.index %}
      <section ident="{{ identifier }}_{{ group }}" title="{{ pool.name }}">
        <selection_ordering>
          <selection>
            <selection_number>1</selection_number>
            <selection_extension><points_per_item>{{ pool.points }}</points_per_item></selection_extension>
          </selection>
        </selection_ordering>
{% for question in pool.questions %}
        <item ident="{{ identifier }}_{{ group }}_{{ loop.index }}" title="{{ pool.name }}">
          <itemmetadata>
            <qtimetadata>
{% for label, entry in [("question_type", "numerical_question"), ("points_possible", pool.points)] %}
              <qtimetadatafield><fieldlabel>{{ label }}</fieldlabel><fieldentry>{{ entry }}</fieldentry></qtimetadatafield>
{% endfor %}
            </qtimetadata>
          </itemmetadata>
          <presentation>
            <material><mattext texttype="text/html">{{ question.text }}</mattext></material>
            <response_str ident="response1" rcardinality="Single">
              <render_fib fibtype="Decimal"><response_label ident="answer1"/></render_fib>
            </response_str>
          </presentation>
          <resprocessing>
            <outcomes><decvar varname="SCORE" vartype="Decimal" minvalue="0" maxvalue="100"/></outcomes>
            <respcondition continue="Yes">
              <conditionvar><other/></conditionvar>
              <displayfeedback feedbacktype="Response" linkrefid="general_fb"/>
            </respcondition>
            <respcondition continue="No">
              <conditionvar>
                <or>
                  <varequal respident="response1">{{ question.value }}</varequal>
                  <and>
                    <vargte respident="response1">{{ question.low }}</vargte>
                    <varlte respident="response1">{{ question.high }}</varlte>
                  </and>
                </or>
              </conditionvar>
              <setvar action="Set" varname="SCORE">100</setvar>
            </respcondition>
          </resprocessing>
          <itemfeedback ident="general_fb">
            <flow_mat><material><mattext texttype="text/html">{{ question.feedback }}</mattext></material></flow_mat>
          </itemfeedback>
        </item>
{% endfor %}
      </section>
{% endfor %}
    </section>
  </assessment>
</questestinterop>
