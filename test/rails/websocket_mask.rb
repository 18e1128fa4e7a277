# frozen_string_literal: true

# Replaces the extension of websocket-driver, of which Debian has only the C build.
module WebSocket
  # RFC 6455, 5.3.
  module Mask
    def self.mask(data, key) = key.to_s.empty? ? data : data.bytes.zip(key.bytes.cycle).map { _1.inject(:^) }.pack("C*")
  end

  # Under JRuby the driver calls com.jcoglan.websocket.WebsocketMaskService.new.basicLoad, which must do nothing.
  class Driver
    def self.com
      Object.new.tap do |stub|
        %i[jcoglan websocket WebsocketMaskService new basicLoad].each { stub.define_singleton_method(_1) { |*| stub } }
      end
    end
  end
end
