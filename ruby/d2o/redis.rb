# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.redis.RedisLibrary")

module H2O
  # One pipelined connection to Redis, which all Fibers of a runtime may share. docs/state.md describes it.
  class Redis
    class BaseError < RuntimeError; end
    class ConnectionError < BaseError; end
    class TimeoutError < ConnectionError; end
    class ConnectTimeoutError < TimeoutError; end
    class CommandTimeoutError < TimeoutError; end
    class ProtocolError < BaseError; end
    class UnknownError < BaseError; end
    class UnavailableCommandError < BaseError; end

    attr_reader :host, :port, :db, :username, :password, :connect_timeout, :command_timeout

    def initialize(options = {})
      options = parse_url(options[:url]).merge(options.compact) if options[:url]
      @host = options[:host] || "127.0.0.1"
      @port = options[:port] || 6379
      @db = db_number(options[:db] || 0)
      @username, @password = options.values_at(:username, :password)
      @connect_timeout, @command_timeout = %i[connect_timeout command_timeout].map do |name|
        seconds(name, options[name] || options[:timeout] || 5)
      end
      @connection = new_connection(tls_files(options))
    end

    def connect = @connection.connect

    # Commands that were already sent still get their replies.
    def disconnect = @connection.disconnect

    def disconnected? = !@connection.connected?

    def db=(number)
      @db = db_number(number)
      @connection.use_db(db)
      call(:SELECT, db) unless disconnected?
    end

    # Sends a command without waiting, and returns it. Its join waits for the reply.
    def call(*args)
      raise ArgumentError, "a command needs a name" if args.empty?

      words = args.map(&:to_s)
      check_available(words)
      case (name = words.first.downcase)
      when "subscribe", "psubscribe" then subscription(args, name == "psubscribe", words.drop(1))
      when "unsubscribe", "punsubscribe"
        Command.new(args, @connection.unsubscribe(name == "punsubscribe", words.drop(1)))
      when "exec" then Exec.new(args, @connection.submit(words))
      when "quit" then submit(args, words).tap { disconnect }
      else submit(args, words)
      end
    end

    # With a block, returns the EXEC of the commands that it sends.
    def multi
      command = call(:MULTI)
      return command unless block_given?

      undoing(:DISCARD) { yield self }
      call(:EXEC)
    end

    def watch(*keys)
      call(:WATCH, *keys).tap { undoing(:UNWATCH) { yield self } if block_given? }
    end

    def inspect = "#<#{self.class} #{authority} db=#{db}>"

    private

    def new_connection(tls_files)
      credentials = password ? [*username, password] : []
      Native::Redis::Connection.to(authority, credentials, db, connect_timeout, command_timeout, tls_files)
    end

    def parse_url(url) = %i[ssl host port username password db].zip(Native::Redis::Connection.parse_url(url.to_s)).to_h

    # Nil for cleartext. A script that names a file counts on TLS, so it must not go without.
    def tls_files(options)
      files = options.values_at(:ca_file, :certificate_file, :key_file)
      return files.map { _1 && File.expand_path(_1) } if options[:ssl]
      raise ArgumentError, "certificates and keys need ssl: true, or a rediss:// URL" if files.any?
    end

    def seconds(name, value) = Options.seconds(name, (value.is_a?(String) && Float(value, exception: false)) || value)

    def authority
      name = host.to_s
      return "[unix:#{name}]" if name.start_with?("/")

      number = Options.integer(:port, Integer(port, exception: false) || port, 1..65_535)
      name.include?(":") && !name.start_with?("[") ? "[#{name}]:#{number}" : "#{name}:#{number}"
    end

    def db_number(value) = Options.integer(:db, Integer(value, exception: false) || value, 0..999_999_999)

    def check_available(words)
      names = UNAVAILABLE_FORMS[words.first.downcase]&.find { |form| form == words[1, form.size].map(&:downcase) }
      raise UnavailableCommandError, "#{words.first(names.size + 1).join(" ").upcase} is not available" if names
    end

    def submit(args, words) = Command.new(args, @connection.submit(words))

    def subscription(args, patterns, names)
      raise ArgumentError, "name at least one channel" if names.empty?

      Subscription.new(args, *@connection.subscribe(patterns, names))
    end

    # However the block is left early, the connection must not stay in its transaction: other requests share it.
    def undoing(command)
      finished = false
      yield
      finished = true
    ensure
      call(command) unless finished
    end
  end
end

require "d2o/redis/command"
require "d2o/redis/vocabulary"
