"""Settings and components, from flags, the environment, the config file and manifests."""
