# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.upstream.UpstreamLibrary")

module H2O
  # A group of backends that the config defines. All event loops share it. docs/upstreams.md describes it.
  class Upstream
    # One backend at one moment. Its state is :up, :down or :ejected.
    Backend = Data.define(:url, :weight, :backup, :state, :open_requests, :requests, :failures) do
      def up? = state == :up
    end

    BACKEND = { url: nil, weight: 1, backup: false }.freeze
    private_constant :BACKEND

    class << self
      def names = Native::Upstream.names

      # Raises an ArgumentError if the config has no upstream of this name.
      def [](name) = new(name.to_s).tap(&:queued_requests)

      private :new
    end

    attr_reader :name

    def initialize(name)
      @name = name
    end

    def backends = Native::Upstream.backends(name).map { |members| Backend.new(*members) }

    def queued_requests = Native::Upstream.queued(name)

    # Takes an Array of URLs, of Backends, or of Hashes of url, weight and backup. After an error nothing has changed.
    def backends=(list)
      raise ArgumentError, "expected an Array of backends, got #{list.inspect}" unless list.is_a?(Array)

      Options.integer("the number of backends", list.size, 0..Native::Upstream::MAX_BACKENDS)
      Native::Upstream.replace(name, list.map { |backend| checked(attributes_of(backend)) })
    end

    private

    def attributes_of(backend)
      case backend
      when Backend then backend.to_h.slice(*BACKEND.keys)
      when Hash then backend.transform_keys { |key| key.to_s.to_sym }
      else { url: backend }
      end
    end

    def checked(attributes)
      url, weight, backup = Options.with_defaults(attributes, BACKEND).values_at(:url, :weight, :backup)
      raise ArgumentError, "a backend's url must be a String, got #{url.inspect}" unless url.is_a?(String)
      raise ArgumentError, "backup must be true or false, got #{backup.inspect}" unless [true, false].include?(backup)

      [url, Options.integer(:weight, weight, 1..Native::Upstream::MAX_WEIGHT), backup]
    end
  end
end
