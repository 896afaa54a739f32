"""`gapwatch gate`: may a pipeline build on a day?"""
