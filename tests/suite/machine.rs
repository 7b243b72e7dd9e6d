//! Services, accounts and settings of the machine.
