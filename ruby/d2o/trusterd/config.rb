# frozen_string_literal: true

module HTTP2
  PRODUCT = "mruby-http2/0.0.1"

  class Server
    # The keys of HTTP2::Server.new, checked, and the directives that they stand for.
    class Config
      FLAG = [true, false].freeze
      TEXT = [String].freeze
      COUNT = [->(value) { value.is_a?(Integer) && value >= 0 }].freeze
      TEXTS = [->(value) { value.is_a?(Array) && value.all?(String) }].freeze
      WANTED = { FLAG => "true or false", TEXT => "a String", COUNT => "an Integer of 0 or more",
                 TEXTS => "an Array of Strings" }.freeze

      # What each key may be, and its default.
      KEYS = {
        server_host: [TEXT, "0.0.0.0"], document_root: [TEXT, "./"], server_name: [TEXT, PRODUCT],
        tls: [FLAG, true], key: [TEXT], crt: [TEXT], dh_params_file: [TEXT],
        callback: [FLAG, false], upstream: [FLAG, false], server_status: [FLAG, false], connection_record: [FLAG, true],
        daemon: [FLAG, false], debug: [FLAG, false], run_user: [TEXT], rlimit_nofile: [COUNT, 0],
        tcp_nopush: [FLAG, false], write_packet_buffer_expand_size: [COUNT, 0],
        write_packet_buffer_limit_size: [COUNT, 0],
        dotfiles: [FLAG, false], trusted_proxies: [TEXTS], max_connections_per_address: [COUNT]
      }.freeze

      IGNORED = {
        dh_params_file: "keys are exchanged on elliptic curves",
        tcp_nopush: "writes are gathered already",
        write_packet_buffer_expand_size: "output buffers size themselves",
        write_packet_buffer_limit_size: "output buffers size themselves"
      }.freeze

      MAX_WORKERS = 1024
      MAX_BODY_BYTES = (16 << 20) - 1

      attr_reader :port, :workers

      KEYS.each { |name, (_, default)| define_method(name) { @values.fetch(name, default) } }

      # `place` is the FILE:LINE that warnings name.
      def initialize(given, place)
        raise ArgumentError, "HTTP2::Server.new takes a Hash, got #{given.inspect}" unless given.is_a?(Hash)
        @place = place
        @values = given.except(:port, :worker).compact.select { |name, value| acceptable?(name, value) }
        @port = checked_port(given)
        @workers = count_workers(given[:worker] || 0)
        @user = choose_user
        check_tls if tls
        IGNORED.each { |name, reason| warn "#{name} is ignored: #{reason}" unless send(name) == KEYS[name][1] }
      end

      def directives
        listen = { "host" => server_host, "port" => port }
        listen["ssl"] = { "certificate-file" => File.expand_path(crt), "key-file" => File.expand_path(key) } if tls
        { "listen" => listen, "num-threads" => workers, "server-name" => server_name, "user" => @user,
          "limit-request-body" => MAX_BODY_BYTES, "access-log" => ("/dev/stderr" if debug),
          "file.dotfiles" => ("ON" if dotfiles), "trusted-proxies" => trusted_proxies,
          "max-connections-per-address" => max_connections_per_address }.compact
      end

      # Does what the keys ask of the process, but for the change of user, which waits for the port.
      def prepare_process
        Native.detach if daemon
        return if rlimit_nofile.zero?
        return warn "rlimit_nofile is ignored: #{unprivileged}" if unprivileged
        Process.setrlimit(:NOFILE, rlimit_nofile)
      rescue SystemCallError => e
        raise "cannot set rlimit_nofile to #{rlimit_nofile}: #{e.message}"
      end

      private

      def warn(message) = Native.notice("#{@place}: warning: #{message}")

      def acceptable?(name, value)
        kinds, = KEYS[name]
        case value
        when *kinds then return true
        end
        warn "#{name.inspect} is ignored: #{kinds ? "expected #{WANTED[kinds]}, got #{value.inspect}" : unknown(name)}"
        false
      end

      def unknown(name) = name.is_a?(Symbol) ? "there is no such key" : "keys are Symbols"

      def checked_port(given)
        port = given[:port]
        raise "port is missing: add one, as in HTTP2::Server.new(port: 8080)" if port.nil?
        return port if port.is_a?(Integer) && port.between?(0, 65_535)
        raise "port must be an Integer from 0 to 65535, got #{port.inspect}"
      end

      def count_workers(wanted)
        wanted = Native.processors if wanted == "auto"
        unless wanted.is_a?(Integer) && wanted.between?(0, MAX_WORKERS)
          raise %(worker must be "auto" or an Integer from 0 to #{MAX_WORKERS}, got #{wanted.inspect})
        end
        return [wanted, 1].max unless wanted > 1 && callback && Native.embedded?
        warn "there is only one worker: callbacks need a runtime for each, and only bin/trusterd can make those"
        1
      end

      def choose_user
        raise "run_user must not be root" if run_user == "root"
        if unprivileged
          warn "run_user is ignored: #{unprivileged}" if run_user
          return
        end
        warn "started as root without run_user, so the server will run as nobody" unless run_user
        run_user
      end

      # Why the process cannot be changed; nil if it can.
      def unprivileged
        return "only bin/trusterd changes its process" if Native.embedded?
        "the server was not started as root" unless Process.euid.zero?
      end

      def check_tls
        missing = %i[key crt].reject { |name| send(name) }
        return if missing.empty?
        raise "#{missing.join(" and ")} #{missing.one? ? "is" : "are"} missing: " \
              "TLS needs a private key (key) and a certificate (crt), unless tls is false"
      end
    end
  end
end
