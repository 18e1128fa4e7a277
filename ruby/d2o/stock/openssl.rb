# frozen_string_literal: true

module H2O
  # Loaded with the openssl library.
  module Native
    # An SSLSocket parks as it is, but it bypasses its socket's methods, and so their check on sharing.
    def self.watch_tls(type, uses)
      patch(type, Module.new do
        uses.each do |use, names|
          names.each do |name|
            define_method(name) do |*args, **options|
              Native.using_io(to_io, use, @rbuffer && !@rbuffer.empty?) { super(*args, **options) }
            end
          end
        end
      end)
    end

    use_jdk_for_hmac OpenSSL::HMAC, OpenSSL::Digest
    watch_tls OpenSSL::Buffering,
              read: %i[read readpartial gets getbyte eof?], read_nonblock: %i[read_nonblock],
              write: %i[write << puts print printf], write_nonblock: %i[write_nonblock]
    watch_tls OpenSSL::SSL::SSLSocket, %i[read read_nonblock write write_nonblock].to_h { [_1, [:"sys#{_1}"]] }
  end
end
