"""The outline, exhibits and sentences that the topics of several tasks share."""
