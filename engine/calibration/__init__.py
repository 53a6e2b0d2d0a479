"""From a camera's files to reflectance and temperature."""
