"""Naming the sport."""
