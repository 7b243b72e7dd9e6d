//! Firewalls and network settings.
