# frozen_string_literal: true

# The parts of the Rack bridge that need no Java.
module H2O
  autoload :EventStream, "d2o/event_stream"
  autoload :Stream, "d2o/stream"
  autoload :WebSocket, "d2o/web_socket"

  # env["rack.input"]
  class RackInput
    include Enumerable

    def each
      return to_enum unless block_given?

      rewind
      while (line = gets)
        yield line
      end
      self
    end

    def close = nil
  end

  # env["rack.errors"]
  class ErrorStream
    def puts(*lines)
      lines.flatten.each { |line| write(line) }
      nil
    end

    def <<(text)
      write(text)
      self
    end

    def flush = self

    # Logger takes anything without it for the name of a file.
    def close = nil
  end

  # A Rack app that answers from within this server.
  class App
    def initialize(reprocess:)
      @reprocess = reprocess
    end

    # Starts a subrequest and returns it without waiting.
    def request(env) = Native.subrequest(env, @reprocess)

    def call(env) = request(env).join
  end

  @next = App.new(reprocess: false)
  @reprocess = App.new(reprocess: true)

  class << self
    # The handlers that follow on the same path.
    attr_reader :next

    # The whole server again, from host and path matching.
    attr_reader :reprocess
  end

  # What the Java half asks for.
  module Native
    autoload :Unchunked, "d2o/unchunked"

    def self.constant_env(shared)
      env = { "rack.multithread" => shared, "rack.multiprocess" => !shared, "rack.run_once" => false,
              "h2o.is_ech" => -> { false } }
      defined?(::Rack::RELEASE) ? env.merge("rack.version" => [1, 3].freeze) : env
    end

    def self.measure_length_on_demand(env)
      input = env["rack.input"]
      env.default_proc = proc { |hash, key| hash[key] = input.size.to_s if key == "CONTENT_LENGTH" }
    end
  end
end
