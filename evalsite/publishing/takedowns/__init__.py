"""Keeping takedowns in force, so that no publish puts back what another took off the site."""
