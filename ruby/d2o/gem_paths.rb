# frozen_string_literal: true

module H2O
  module Native
    # Where gems are installed and found, for the server and the commands alike. JRuby's own folder is inside its jar.
    module GemPaths
      # A server that root starts becomes another user, who could not read root's home.
      SYSTEM = "/usr/local/share/d2o/gems"

      # Debian installs gems that are plain Ruby where only its own interpreters look.
      DEBIAN_GEMS = "/usr/share/rubygems-integration/all"
      DEBIAN_LIBRARIES = "/usr/lib/ruby/vendor_ruby"

      class << self
        def home
          data = ENV.fetch("XDG_DATA_HOME", "")
          return File.join(data, "d2o/gems") if data.start_with?("/")
          Process.euid.zero? ? SYSTEM : File.join(Gem.user_home, ".local/share/d2o/gems")
        end

        def shared = [home, SYSTEM, DEBIAN_GEMS].select { File.directory?(_1) }
      end

      def initialize(env)
        super(env["GEM_HOME"].to_s.empty? ? env.to_h.merge("GEM_HOME" => GemPaths.home) : env)
        @path |= [Gem.default_dir]
      end

      private

      def default_path = super | GemPaths.shared

      Gem::PathSupport.prepend self
      $LOAD_PATH << DEBIAN_LIBRARIES if !ENV.key?("GEM_PATH") && File.directory?(DEBIAN_LIBRARIES)
    end
  end
end
