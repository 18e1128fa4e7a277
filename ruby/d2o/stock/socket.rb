# frozen_string_literal: true

module H2O
  # Loaded with the socket library.
  module Native
    [BasicSocket, Socket, ServerSocket, IPSocket, TCPSocket, TCPServer, UDPSocket, UNIXSocket, UNIXServer]
      .each { |type| watch_methods_of(type) }

    # The system's resolver blocks, so it is called on a thread.
    module Names
      NUMERIC = /\A(?:(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.(?!\z)|\z)){4}|\h*:[\h:.]+)\z/
      SPECIAL = ["", "<any>", "<broadcast>"].freeze

      def self.name?(host) = host.is_a?(String) && !NUMERIC.match?(host) && !SPECIAL.include?(host)

      def self.addresses(host)
        name?(host) ? Addrinfo.getaddrinfo(host, nil, nil, :STREAM).map(&:ip_address).uniq : [host]
      end

      def self.address(host) = addresses(host).first

      def self.port(port)
        return port.to_i if port.nil? || port.is_a?(Integer) || port.to_s.match?(/\A\d*\z/)
        Socket.getservbyname(port)
      end

      # Moves methods to a thread, if the block finds that their arguments need the resolver.
      def self.move(type, *names, &needed)
        Native.patch(type, Module.new do
          names.each do |name|
            define_method(name) do |*args, **options|
              next super(*args, **options) if needed && !needed.call(args)
              Native.looking_up { super(*args, **options) }
            end
          end
        end)
      end

      move(Addrinfo.singleton_class, :getaddrinfo, :ip, :tcp, :udp) { |host,| name?(host) }
      move(Addrinfo, :initialize) { |address,| address.is_a?(Array) && name?(address[3]) }
      move(Addrinfo, :getnameinfo, :canonname)
      move(Socket.singleton_class, :getaddrinfo) { |args| name?(args[0]) || args[6] || !Socket.do_not_reverse_lookup }
      move(Socket.singleton_class, :sockaddr_in, :pack_sockaddr_in) { |_port, host| name?(host) }
      move(Socket.singleton_class, :getnameinfo, :gethostbyname, :gethostbyaddr, :gethostname)
      move(IPSocket.singleton_class, :getaddress) { |host,| name?(host) }
      move(IPSocket, :addr, :peeraddr) { |reverse,| [true, :hostname].include?(reverse) }
      move(TCPSocket.singleton_class, :gethostbyname)
      move(TCPServer, :initialize) { |args| args.size > 1 && name?(args[0]) }
      move(UDPSocket, :bind, :connect) { |host,| name?(host) }
    end

    # UDPSocket#send to a name.
    module DatagramNames
      def send(message, *args)
        return super unless args.size == 3 && Names.name?(args[1])
        flags, host, port = args
        addresses = Names.addresses(host)
        ipv6 = addr.first == "AF_INET6"
        super(message, flags, addresses.find { |ip| ip.include?(":") == ipv6 } || addresses.first, port)
      end
    end
    patch UDPSocket, DatagramNames

    # Tries each of a host's addresses in turn.
    module TCPConnect
      def initialize(host, port, local_host = nil, local_port = nil, connect_timeout: nil, **)
        local = [Names.address(local_host || "0.0.0.0"), Names.port(local_port)] if local_host || local_port
        *others, last = Names.addresses(host.nil? || host == "" ? "localhost" : host.to_str)
        attempt = ->(ip) { Native.connect(self, [ip, Names.port(port)], local, connect_timeout) }
        connected = others.any? do |ip|
          attempt.call(ip)
        rescue SystemCallError, IOError
          false
        end
        return if connected || attempt.call(last)
        raise IO::TimeoutError, "connect(2) for #{host.inspect} port #{port} timed out"
      end
    end
    patch TCPSocket, TCPConnect if descriptors?

    # A connect blocks while the server's backlog is full.
    module UNIXConnect
      def initialize(path) = Native.connecting { super(path) }
    end
    patch UNIXSocket, UNIXConnect
  end
end
