"""The graph models that the paper compares with, written from the descriptions of their released code."""
