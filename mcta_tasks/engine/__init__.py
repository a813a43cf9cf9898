"""What runs steps and keeps their outputs. It knows no step by name."""
