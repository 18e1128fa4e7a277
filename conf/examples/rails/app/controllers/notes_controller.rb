# frozen_string_literal: true

# A form that keeps the visitor's name in the session, and tells everyone of the new note.
class NotesController < ApplicationController
  def index; end

  def create
    session[:name] = Current.visitor
    ActionCable.server.broadcast("notes", { name: Current.visitor, text: params.require(:text) })
    redirect_to root_path, notice: "Your note was sent.", status: :see_other
  end
end
