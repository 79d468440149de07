"""Devices that give pictures: webcams, network cameras and RealSense."""
