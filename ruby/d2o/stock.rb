# frozen_string_literal: true

# Makes the blocking calls of stock Ruby park only their Fiber. docs/waiting.md lists them.
JRuby::Util.load_ext("d2o.ruby.stock.StockLibrary")

require "d2o/stock/inheritance"
require "d2o/stock/io"
require "d2o/stock/monitor" if defined?(Monitor)
require "d2o/stock/pipes"
require "d2o/stock/polling"
require "d2o/stock/process"

# What scripts see of this.
module H2O
  # A Fiber would have read what was meant for another on a socket that they share.
  class SharedSocketError < IOError; end

  autoload :Pool, "d2o/pool"

  # Libraries that are wrapped only once a script needs them.
  module Native
    # Wraps a library as its Java half loads, which happens once by whatever route the library is required.
    module ExtensionHook
      WRAPPERS = {
        "org.jruby.ext.monitor.MonitorLibrary" => "d2o/stock/monitor",
        "org.jruby.ext.socket.SocketLibrary" => "d2o/stock/socket"
      }.freeze

      def load_ext(name)
        super.tap { require WRAPPERS[name] if WRAPPERS.key?(name) }
      end
    end
    patch JRuby::Util.singleton_class, ExtensionHook
  end
end
