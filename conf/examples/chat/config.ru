# frozen_string_literal: true

# A rack.app is loaded once for the whole server, so there is one room however many event loops there are.
members = []
lock = Mutex.new

run(lambda do |env|
  H2O::WebSocket.accept(env, max_message_bytes: 4096) do |socket|
    lock.synchronize { members << socket }
    socket.each do |message|
      # This waits for nobody: a member who falls far behind is dropped.
      lock.synchronize { members.dup }.each { |member| member.write(message) }
    end
  ensure
    lock.synchronize { members.delete(socket) }
  end
end)
