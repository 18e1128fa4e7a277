# frozen_string_literal: true

# Keeps a timeout from leaving a Monitor locked.
H2O::Native.guard_monitor(Monitor)
