"""A robot simulated by MuJoCo: any MJCF model, described by its embodiment."""
