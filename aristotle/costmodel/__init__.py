"""What a kernel costs: counts, occupancy, rules and the regressor."""
