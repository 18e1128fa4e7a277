# frozen_string_literal: true

require "d2o/stock"
require "d2o/bundled_rack"

module H2O
  # The loading of libraries.
  module Native
    # RubyGems takes most of a second to load, so it waits for the first library that cannot be found without it.
    module Gems
      class << self
        # Uses the first of these Gemfiles that exists. A runtime can have one bundle only: the first one found.
        def use_bundle(gemfiles)
          ENV["BUNDLE_GEMFILE"] ||= gemfiles.find { File.file?(_1) }
          return if ENV.fetch("BUNDLE_GEMFILE", "").empty?

          require "rubygems"
          require "bundler"
          Bundler.setup
        end

        # Tries to put a missing file on the load path, and says whether that has worked.
        def provide(path)
          return false if path.start_with?("rubygems")

          require "rubygems"
          return false unless defined?(Kernel::RUBYGEMS_ACTIVATION_MONITOR) # RubyGems itself is asking.

          Kernel::RUBYGEMS_ACTIVATION_MONITOR.synchronize do
            (Gem.discover_gems_on_require ? Gem.try_activate(path) : provide_bundled(path)) || BundledRack.provide(path)
          end
        end

        private

        # Bundler hides the gems that come with JRuby, such as base64, unless the Gemfile names them.
        def provide_bundled(path)
          gem = bundled_gems.find { !Gem.loaded_specs.key?(_1.name) && _1.contains_requirable_file?(path) }
          $LOAD_PATH.concat(gem.full_require_paths - $LOAD_PATH) if gem
        end

        def bundled_gems
          @bundled_gems ||= Dir[File.join(Gem.default_dir, "specifications/*.gemspec")].map do |file|
            Gem::StubSpecification.gemspec_stub(file, Gem.default_dir, File.join(Gem.default_dir, "gems"))
          end
        end
      end
    end

    # A first require leaves the loop.
    module RequireOffLoop
      # Parts of what mruby has built in, where a script sees no wait.
      BUILT_IN = %w[d2o/ digest/ json/].freeze

      def require(feature)
        path = File.path(feature)
        return Native.requiring(path) { super(path) } unless path.start_with?(*BUILT_IN)

        Native.atomically { Native.requiring(path) { super(path) } }
      end
    end

    # Looks further for a file that is missing, and completes the libraries that need it.
    module RequireGems
      FOLLOWERS = {
        "concurrent/executor/java_executor_service" => "d2o/stock/concurrent",
        "json/common" => "d2o/compat/json",
        "json/ext/generator" => "d2o/compat/json_generator",
        "json/ext/parser" => "d2o/stock/json",
        "openssl/buffering" => "d2o/stock/openssl",
        "rack" => "uri", # Rack 2's Lint counts on the server to have loaded it.
        "rubygems" => "d2o/stock/rubygems"
      }.freeze

      def require(path)
        loaded = begin
          super
        rescue LoadError => e
          Kernel.raise unless e.path == path && Gems.provide(path)
          super
        end
        follower = loaded && FOLLOWERS[path.delete_suffix(".rb")]
        Kernel.require follower if follower
        loaded
      end
    end

    patch_kernel RequireGems
    patch_kernel RequireOffLoop

    # A JRuby program that embeds d2o may have loaded them already.
    require "d2o/stock/rubygems" if defined?(::Gem)
    require "d2o/stock/socket" if defined?(::BasicSocket)
    require "d2o/stock/openssl" if defined?(::OpenSSL::Buffering)
    require "d2o/compat/json" if defined?(::JSON::ParserError)
    %w[d2o/stock/json d2o/compat/json_generator].each { require _1 } if defined?(::JSON::Ext)
  end
end
