"""Sets of problems: lecture notes, slides, homework in variants, and quizzes."""
