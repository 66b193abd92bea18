"""The tailfactors command."""
