<?xml version="1.0" encoding="UTF-8"?>
<quiz>
{% for pool in pools %}
  <question type="category">
    {# A slash within a category's name is doubled. #}
    <category><text>$course$/top/{{ title.replace("/", "//") or phrase("homework") }}/{{ pool.name.replace("/", "//") }}</text></category>
  </question>
{% for question in pool.questions %}
  <question type="numerical">
    <name><text>{{ pool.name }}{% if loop.length > 1 %} ({{ phrase("variant", number=loop.index) }}){% endif %}</text></name>
    <questiontext format="html"><text>{{ question.text }}</text></questiontext>
    <generalfeedback format="html"><text>{{ question.feedback }}</text></generalfeedback>
    <defaultgrade>{{ pool.points }}</defaultgrade>
    <answer fraction="100">
      <text>{{ question.value }}</text>
      <tolerance>{{ question.tolerance }}</tolerance>
    </answer>
  </question>
{% endfor %}
{% endfor %}
</quiz>
