# frozen_string_literal: true

# Gives the JRuby program that loads this the HTTP2 module, until it exits.
require "jruby"

log = Java::D2oLog::StreamErrorLog.new(java.io.FileOutputStream.new(java.io.FileDescriptor.err))
session = Java::D2oRubyTrusterd::ProgramSession.adopt(JRuby.runtime, Java::D2oServer::TrusterdHost.new(log), log)

at_exit do
  session.close
  log.close
end
