from django.contrib import admin
from django.urls import path
from import_export.admin import ImportExportModelAdmin

from library.models import Book


@admin.register(Book)
class BookAdmin(ImportExportModelAdmin):
    list_display = ("title", "author", "published", "on_loan")
    list_filter = ("author", "on_loan")
    search_fields = ("title",)


urlpatterns = [path("admin/", admin.site.urls)]
