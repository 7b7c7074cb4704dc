"""Races: starting them, reading them and carrying on."""
