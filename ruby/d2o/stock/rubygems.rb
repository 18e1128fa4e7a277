# frozen_string_literal: true

# RubyGems has put its search for gems around require, and that must leave the loop too.
H2O::Native.patch_outermost Kernel, H2O::Native::RequireOffLoop
