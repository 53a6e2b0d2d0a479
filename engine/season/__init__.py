"""The course of a season: weather, thermal time, growth stages and curves."""
