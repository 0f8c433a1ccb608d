"""This package reads the settings and the components from flags, the environment, the config file and manifests."""
