# frozen_string_literal: true

# What `d2o ruby` and the commands on top of it load first. A Ruby that they start must be this one again.
require "rbconfig"

folder = File.join(ENV_JAVA.fetch("d2o.home"), "share/d2o/bin")
RbConfig.singleton_class.remove_method :ruby
RbConfig.define_singleton_method(:ruby) { File.join(folder, "ruby") }
ENV["PATH"] = [folder, *ENV.fetch("PATH", "").split(":")].uniq.join(":")
