# frozen_string_literal: true

# Sends each new note to every open page.
class NotesChannel < ActionCable::Channel::Base
  def subscribed
    stream_from "notes"
  end

  def post(data)
    ActionCable.server.broadcast("notes", { name: "someone", text: data["text"] })
  end
end
