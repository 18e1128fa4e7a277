# frozen_string_literal: true

# RubyGems loads this file, where a distribution of Ruby says where its gems are.
require "rubygems/defaults/jruby"
require "d2o/gem_paths"
