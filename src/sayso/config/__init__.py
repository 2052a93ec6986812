"""The YAML file and the environment, turned into frozen typed settings."""
