"""From written formulas to the verifier's trees: what each name means, under the model and in this work."""
