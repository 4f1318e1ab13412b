"""Head pose, in six degrees of freedom, from videos, cameras and photos."""
