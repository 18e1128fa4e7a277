# frozen_string_literal: true

# What every runtime loads before its first handler. Nothing here may load a library that an H2O script might define
# for itself, such as URI, Set or Logger.
require "d2o/errors"
require "d2o/gems"
require "d2o/configuration_context"
require "d2o/compat"
require "d2o/libraries"
