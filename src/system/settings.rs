//! Settings of the whole machine: locale, time zone, kernel parameters and modules.
