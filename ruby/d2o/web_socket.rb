# frozen_string_literal: true

module H2O
  # One end of a WebSocket. The handshake is here, and the frames are handled on the event loop.
  #
  #   H2O::WebSocket.accept(env) { |socket| socket.each { |message| socket.write(message) } }
  class WebSocket
    include Enumerable

    # Returns the response that opens a WebSocket and runs the block with it, or else one that refuses the request.
    def self.accept(env, origins: [], protocols: [], max_message_bytes: 1 << 20, ping_interval: 30, &handler)
      raise ArgumentError, "H2O::WebSocket.accept needs a block" unless handler

      Handshake.new(env, origins:, protocols:, max_message_bytes:, ping_interval:, handler:).response
    end

    # Whether the client asks for a WebSocket.
    def self.request?(env) = env["HTTP_UPGRADE"].to_s.split(",").any? { _1.strip.casecmp?("websocket") }

    # The subprotocol that was agreed on, or nil.
    attr_reader :protocol

    def initialize(peer, protocol)
      @peer = peer
      @protocol = protocol
    end

    # The next message; nil once the socket is closed and all that came before has been read.
    def read = @peer.read

    def each
      return to_enum unless block_given?

      while (message = read)
        yield message
      end
      self
    end

    # Returns false if the socket is closed.
    def write(message, binary: message.is_a?(String) && message.encoding == Encoding::BINARY)
      @peer.write(binary ? message : utf8(message), !binary)
    end

    def <<(message) = tap { write(message) }

    def close(code = 1000, reason = "") = @peer.close(code, utf8(reason))

    def closed? = !close_code.nil?

    def close_code = @peer.close_code

    def close_reason = @peer.close_reason

    private

    def utf8(text)
      raise TypeError, "expected a String, got #{text.class}" unless text.is_a?(String)

      # A copy would be checked anew for each member of a broadcast.
      text = text.dup.force_encoding(Encoding::UTF_8) if text.encoding == Encoding::BINARY
      text = text.encode(Encoding::UTF_8) unless text.encoding == Encoding::UTF_8
      text.valid_encoding? ? text : raise(ArgumentError, "the text is not valid UTF-8; send it with binary: true")
    end

    # Checks a request (RFC 6455, 4.2). It then travels in the response's headers, where middleware leaves it alone.
    class Handshake
      KEY = %r{\A[A-Za-z0-9+/]{22}==\z}
      KEY_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

      attr_reader :max_message_bytes, :ping_interval

      def initialize(env, origins:, protocols:, max_message_bytes:, ping_interval:, handler:)
        @env = env
        @origins = origins
        @protocol = (env["HTTP_SEC_WEBSOCKET_PROTOCOL"].to_s.split(",").map(&:strip) & Array(protocols)).first
        @max_message_bytes = positive(:max_message_bytes, max_message_bytes, Integer)
        @ping_interval = positive(:ping_interval, ping_interval, Numeric)
        @handler = handler
      end

      def response
        refusal || [101, headers, []]
      end

      def call(peer) = @handler.call(WebSocket.new(peer, @protocol))

      private

      def refusal
        if !WebSocket.request?(@env) || @env["HTTP_SEC_WEBSOCKET_VERSION"] != "13"
          refuse(426, "this resource speaks WebSocket, version 13", "sec-websocket-version" => "13")
        elsif @env["REQUEST_METHOD"] != "GET" || !KEY.match?(@env["HTTP_SEC_WEBSOCKET_KEY"].to_s)
          refuse(400, "a WebSocket handshake is a GET with a valid sec-websocket-key")
        elsif !trusted?(@env["HTTP_ORIGIN"])
          refuse(403, "this origin may not open a WebSocket here")
        end
      end

      # Any page can open a WebSocket, with its visitor's cookies. Only browsers send an origin, and they always do.
      def trusted?(origin)
        return true if origin.nil? || @origins == :any

        # A proxy in front may have ended the TLS.
        own = [@env["rack.url_scheme"], "https"].map { |scheme| "#{scheme}://#{@env["HTTP_HOST"]}" }
        (own + Array(@origins)).any? { |allowed| allowed.casecmp?(origin) }
      end

      def headers
        proof = Crypt.sha1(@env["HTTP_SEC_WEBSOCKET_KEY"] + KEY_SUFFIX).delete_prefix("{SHA}")
        { "sec-websocket-accept" => proof, "sec-websocket-protocol" => @protocol, "rack.websocket" => self }.compact
      end

      def refuse(status, reason, headers = {}) = [status, { "content-type" => "text/plain", **headers }, [reason]]

      def positive(name, value, type)
        return value if value.is_a?(type) && value.positive?

        raise ArgumentError, "#{name} must be a positive #{type}, got #{value.inspect}"
      end
    end
    private_constant :Handshake
  end
end
