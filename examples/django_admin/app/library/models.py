import hashlib

from django.db import models


class Book(models.Model):
    title = models.CharField(max_length=100)
    author = models.CharField(max_length=100)
    published = models.DateField()
    on_loan = models.BooleanField(default=False)
    cover = models.FileField(blank=True)
    cover_sha256 = models.CharField(max_length=64, blank=True, editable=False)

    def __str__(self):
        return self.title

    def save(self, **options):
        self.cover_sha256 = hashlib.sha256(self.cover.read()).hexdigest() if self.cover else ""
        super().save(**options)
