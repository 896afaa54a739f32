"""`gapwatch reconcile`: which orders does GA4 lack?"""
