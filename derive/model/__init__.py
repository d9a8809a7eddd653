"""What a problem states: variables, their laws, constraints and given values. No algebra happens here."""
