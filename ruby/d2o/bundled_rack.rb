# frozen_string_literal: true

module H2O
  module Native
    # Supplies the Rack that comes with jruby-rack, to those who have none of their own.
    module BundledRack
      FOLDER = "uri:classloader:/vendor/rack-2.2.20"

      # Each file here stands before Rack's own of that name, loads it, and closes the holes that Rack has closed in it
      # up to 2.2.24. No later Rack is published as a jar.
      FIXES = "uri:classloader:/ruby/d2o/rack_fixes"

      def self.require_original(feature) = require "#{FOLDER}/#{feature}"

      # Two versions must never mix, so it steps in only where there is no other.
      def self.provide(feature)
        return false unless feature.match?(%r{\Arack(\.rb\z|/|\z)})
        return false unless File.file?("#{FOLDER}/#{feature.delete_suffix(".rb")}.rb")
        return true if $LOAD_PATH.include?(FOLDER)
        return false if $LOAD_PATH.resolve_feature_path("rack") || Gem::Specification.find_all_by_name("rack").any?

        $LOAD_PATH.push(FIXES, FOLDER)
      end
    end
  end
end
