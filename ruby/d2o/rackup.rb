# frozen_string_literal: true

require "rubygems"

module H2O
  module Native
    # Loads the file of a rack.app.
    module Rackup
      def self.load(source, path)
        # Left alone, frameworks assume "development", and show source code to whoever causes an error.
        ENV["RACK_ENV"] ||= ENV.fetch("APP_ENV", "production")
        require "rack"
        Rack::Builder.new_from_string(source.delete_prefix("\uFEFF"), path)
      end
    end
  end
end
