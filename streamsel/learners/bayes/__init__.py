"""One naive Bayes, and the parts that plug into it."""

from streamsel.learners.bayes.model import NaiveBayes

__all__ = ["NaiveBayes"]
