"""One module for each kind of question. Each writes its steps on a `Work` and returns a `Result`."""
