"""Expected values that the tests of several packages share."""

SAME_EXAM_SCORES = [5, 10, 15]
SAME_EXAM_TUCKER = [6.143641, 11.480106, 16.816570]
"""Tucker linear equivalents of those scores on `inputs/same_exam`, with all the weight on group X.

They come from the textbook formula applied to the two `*_scores.csv` files, without the library:
`test_expected.py` does the sum.
"""
