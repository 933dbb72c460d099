"""Matching, modelling and aggregating patches."""
