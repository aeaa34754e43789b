"""Puts samples on one scale: arrays in, arrays out."""
